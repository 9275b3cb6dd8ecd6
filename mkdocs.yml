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
  - Start: [index.md, tutorial.md, theory.md, glossary.md]
  - Describe a problem:
      - semi-bandits.md
      - sets-and-routes.md
      - routes.md
      - files.md
  - Work with it:
      - lower-bounds.md
      - validation.md
      - experiments.md
      - extending.md
      - compare.md
      - pure-exploration.md
      - ossb.md
  - On a real system: [logs.md, live.md]
  - Other problems:
      - classic.md
      - structured.md
      - structured-policies.md
      - correlated.md
      - drifting.md
      - feedback-graphs.md
      - graph-policies.md
      - triggered.md
      - feedback-models.md
      - replication.md
  - Reference:
      - api.md
      - solvers.md
      - nonlinear-scheme.md
      - reproduced.md
      - proofs.md
      - references.md
      - figures.md
