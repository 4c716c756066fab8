"""Which measurements predict the progress of diabetes? A lasso path, checked and plotted.

The data is from Efron, Hastie, Johnstone and Tibshirani (2004), as scikit-learn ships it.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

import jaxpen as jp

diabetes = load_diabetes(scaled=False)
X, y = diabetes.data, diabetes.target

path = jp.path(X, y, standardize=True)
print(path)

fit = path[30]
print(fit)
print(jp.check(fit, X, y))

figure, ax = plt.subplots(layout="constrained")
ax.semilogx(path.lams, path.coef * X.std(axis=0), label=diabetes.feature_names)
ax.set(xlabel="lam", ylabel="coefficient, for each standard deviation", title="Lasso path")
figure.legend(loc="outside right center")
figure.savefig("quickstart.png", dpi=150)
print("The plot is in quickstart.png.")
