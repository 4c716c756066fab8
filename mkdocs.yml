site_name: jaxpen
site_description: Exact, differentiable ridge, lasso and elastic net in JAX

theme:
  name: readthedocs
  highlightjs: false

nav:
  - Start here: index.md
  - Fitting:
      - objective.md
      - choosing-lambda.md
      - families.md
      - solvers.md
      - derivatives.md
      - reporting.md
  - At scale:
      - batches.md
      - large-data.md
      - sparse.md
      - devices.md
  - Other libraries:
      - coming-from.md
      - scikit-learn.md
  - Reference:
      - limits.md
      - performance.md
      - api.md
      - api-estimators.md
  - Contributing:
      - architecture.md
      - testing.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_source: false
