# The conda package. `make conda` builds it with rattler-build.
context:
  version: 0.2.0

package:
  name: drover
  version: ${{ version }}

source:
  - path: ../..

build:
  # The Python package has no compiled code, so one build serves every Python.
  python:
    version_independent: true
  script:
    # Only conda-forge's nvcc is used, whatever else the host has.
    - nvcc="${{ '$BUILD_PREFIX/bin/nvcc' if cuda_compiler_version != 'none' else '' }}"
    # make install replaces the wheel's launcher in bin/ by the program itself.
    - HATCH_BUILD_NO_HOOKS=1 "$PYTHON" -m pip install --no-deps --no-build-isolation .
    - make install PREFIX="$PREFIX" JOBS="$CPU_COUNT" CFLAGS="$CFLAGS -O3" NVCC="$nvcc"

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - make
    - pkg-config
    - if: cuda_compiler_version != "none"
      then: ${{ compiler('cuda') }}
  host:
    - ffmpeg
    - hatchling
    - icu
    - jansson
    - libmicrohttpd
    - libsndfile
    - libsqlite
    - libxml2-devel
    - libzip
    - openblas
    - openfst
    - pip
    - python
    - soxr
    - xxhash
    - yaml
    - zeromq
    - zlib
    - if: cuda_compiler_version != "none"
      then:
        - cuda-version ${{ cuda_compiler_version }}.*
        - libcublas-dev
        - nccl
  run:
    - libopenblas
    - numpy
    - python >=3.9

tests:
  - script:
      - test "$(drover --version)" = "drover ${{ version }}"
      - python -c "import drover; drover.Aligner('english')"

about:
  summary: Forced aligner and acoustic model trainer
  license: Apache-2.0
  license_file: LICENSE
