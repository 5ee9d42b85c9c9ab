name: aiclab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - bokeh>=3.7,<4
  - charset-normalizer>=3.3
  - colorcet
  - contourpy>=1.2
  - joblib>=1.4
  - jupyterlab>=4.3
  - nbval
  - numpy>=2.1
  - openpyxl>=3.1.3
  - pandas>=2.2.2
  - pooch>=1.8
  - pytest
  - scipy>=1.15
  - tqdm>=4.66
  - xarray
  - pip
  - pip:
      - iqplot>=0.3.7
      - -e .
