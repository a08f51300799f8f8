"""The shared library as a guest in another program, and as `make install` lays it out."""

import os
import subprocess
import sys
import textwrap

import pytest


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout


def run_python(project, folder, script, **variables):
    start = f"""
        import sys; sys.path.insert(0, {str(project.root / "api/python")!r})
        import ctypes, drover, gc, numpy as np, resource
        fixture = {str(project.fixture)!r}
        aligner = drover.Aligner(fixture + "/model.drover", fixture + "/lexicon.txt")
        def align():
            return aligner.align(fixture + "/corpus/s0/u00.wav", "sel ame ame lasem le iko")
        expected = align()
    """
    code = textwrap.dedent(start) + textwrap.dedent(script)
    return output_of(sys.executable, "-Bc", code, cwd=folder, env={"HOME": folder, **variables})


def test_it_exports_its_own_names_and_needs_no_coordinator(project):
    library = project.root / "build/libdrover.so.0"
    names = output_of("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()
    assert "drover_align" in names and all(name.startswith("drover_") for name in names)
    needed = output_of("objdump", "--private-headers", library)
    assert not any(name in needed for name in ("zmq", "sqlite", "microhttpd"))


def test_it_writes_nothing_and_keeps_its_memory_flat(project, tmp_path):
    script = """
        class Heap(ctypes.Structure):
            _fields_ = [("counts", ctypes.c_size_t * 10)]
        mallinfo2 = ctypes.CDLL(None).mallinfo2
        mallinfo2.restype = Heap
        def bytes_in_use_after(calls):
            for _ in range(calls): align()
            gc.collect()
            counts = mallinfo2().counts
            return counts[4] + counts[7]
        before = bytes_in_use_after(50)
        growth = bytes_in_use_after(200) - before
        assert growth < 200 * 32, growth
        assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss == 0
    """
    assert run_python(project, tmp_path, script) == ""
    assert list(tmp_path.iterdir()) == []


def test_running_out_of_memory_is_an_error_that_passes(project, tmp_path):
    script = """
        hours = np.zeros(16000 * 3600, np.float32)
        size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + 100_000_000, -1))
        try:
            aligner.align(hours, 16000, "ame")
        except MemoryError as error:
            print(error)
        assert align() == expected
    """
    assert run_python(project, tmp_path, script) == "out of memory\n"


@pytest.mark.parametrize(("gpus", "expected"), [("g", "cpu gpu gpu"), ("w", "cpu cpu error")])
def test_batches_go_to_a_gpu_that_works(project, tmp_path, gpus, expected):
    script = """
        one = (fixture + "/corpus/s0/u00.wav", expected.text)
        devices = [aligner.align_batch([one] * count).device for count in (1, 2)]
        try:
            forced = drover.Aligner(fixture + "/model.drover", letters=True, device="gpu")
            devices.append(forced.align_batch([one]).device)
        except drover.GpuError:
            devices.append("error")
        print(*(name if name in ("cpu", "error") else "gpu" for name in devices))
    """
    shims = project.root / "build/shims"
    fake = {"LD_LIBRARY_PATH": shims, "DROVER_CUDA_PLUGIN": shims / "libcuda.so.1"}
    assert run_python(project, tmp_path, script, FAKE_GPUS=gpus, **fake).strip() == expected


def test_the_installed_example_builds_and_finds_the_english_model(project, english, tmp_path):
    output_of(project.root / "scripts/install", project.root / "build", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    found = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    flags = output_of("pkg-config", "--cflags", "--libs", "drover", env=found).split()
    example = tmp_path / "example"
    output_of(
        os.environ.get("CC", "cc"), prefix / "share/doc/drover/example.c", *flags, "-o", example
    )
    path = project.prompts / "vm-goodbye.wav"
    word = english.align(path, "Goodbye").words[0]
    assert output_of(example, "english", path, "Goodbye").startswith(
        f"{word.start:.3f}\t{word.end:.3f}"
    )
