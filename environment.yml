# All that is needed to build drover, its wheel and its conda package without root (docs/install.md).
name: drover
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - c-compiler
  - cxx-compiler
  - git
  - make
  - pkg-config
  # Libraries
  - ffmpeg
  - icu
  - jansson
  - libmicrohttpd
  - libsndfile
  - libsqlite
  - libxml2-devel
  - libzip
  - openblas
  - openfst
  - soxr
  - xxhash
  - yaml
  - zeromq
  - zlib
  # Python and packages
  - numpy
  - patchelf
  - pip
  - python >=3.9
  - rattler-build
  - xz
  # Tests
  - cmocka
  - curl
  - sqlite
