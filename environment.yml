# conda-forge gives the Python. It has no builds of SciPy or pandas for 3.15, so pip gives the rest.
name: aiclab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
      - jupyterlab
      - nbval
