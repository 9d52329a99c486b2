site_name: surveyimpute
site_description: Right standard errors after imputation, for any survey design

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]

extra_css: [wide.css]

hooks: [docs/mathml.py]
exclude_docs: |
  mathml.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            # Types come from the annotations, and some calls document the keywords that they pass on.
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - {name: math, class: math}
  - toc:
      permalink: true

validation:
  omitted_files: warn
  anchors: warn

nav:
  - index.md
  - quick-start.md
  - worked-paper.md
  - from-other-software.md
  - Guide:
      - files.md
      - datasets.md
      - designs.md
      - weighting.md
      - estimates.md
      - tables.md
      - models.md
      - reports.md
      - imputation.md
      - checking.md
      - blanks.md
      - choosing.md
      - studies.md
      - storage.md
      - command-line.md
  - Lessons:
      - lessons/design-effects.md
      - lessons/horvitz-thompson.md
      - lessons/variance-methods.md
      - lessons/filled-values.md
      - lessons/weighting.md
      - lessons/efficiency-table.md
  - Imputers:
      - imputers/auto.md
      - imputers/trees.md
      - imputers/knn.md
      - imputers/low-rank.md
      - imputers/copula.md
      - imputers/em.md
      - imputers/additive.md
      - imputers/learner.md
  - Reference:
      - reference/designs.md
      - reference/results.md
      - reference/imputers.md
      - reference/files.md
      - reference/studies.md
      - reference/extending.md
  - Methods and evidence:
      - variance.md
      - coverage.md
      - results.md
      - speed.md
      - limits.md
      - sources.md
      - results-tables.md
  - architecture.md
