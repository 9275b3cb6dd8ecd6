site_name: polyarm
theme:
  name: readthedocs
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions:
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/site]
          options:
            docstring_style: numpy
            docstring_options:
              warnings: false
            show_source: false
            show_root_heading: true
            filters: ["!^_"]
nav:
  - What fits what: index.md
  - Semi-bandits: [semi-bandits.md, sets-and-routes.md, lower-bounds.md, bound-methods.md, ossb.md, nonlinear-scheme.md]
  - Other problems:
      - classic.md
      - drifting.md
      - replication.md
      - feedback-graphs.md
      - graph-policies.md
      - triggered.md
      - feedback-models.md
      - pure-exploration.md
  - Working: [files.md, logs.md, experiments.md, solvers.md, extending.md]
  - Reference: [reproduced.md, references.md, proofs.md, figures.md, api.md]
