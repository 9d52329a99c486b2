"""What starts quickly does so because it leaves the heavy libraries alone."""

import subprocess
import sys

import surveyimpute as si


def test_reading_a_file_needs_no_compiler():
    program = "import sys, surveyimpute as si; si.datasets.load('nhanes2'); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_every_public_name_is_there():
    assert {"Design", "PMM", "datasets", "write"} <= set(dir(si))
    assert all(getattr(si, name).__name__.endswith(name) for name in si.__all__)


def printed(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout


def test_a_plain_command_on_a_small_file_starts_no_heavy_library():
    program = """
import atexit, sys
from surveyimpute.cli import main
heavy = {"numba", "matplotlib", "formulaic", "sklearn", "joblib", "pyreadstat", "pyarrow.parquet", "scipy.stats"}
atexit.register(lambda: print(heavy.intersection(sys.modules)))
main("estimate nhanes2 --mean highbp --by race".split())
"""
    assert printed(program).endswith("\nset()\n")


def test_garbage_is_collected_again_while_a_command_works():
    program = """
import gc
from surveyimpute.cli import estimate, main
estimate.show = lambda *_: print(gc.isenabled())
main("estimate nhanes2 --mean highbp".split())
"""
    assert printed(program) == "True\n"


def test_simple_kernels_give_the_same_bits_before_numba_starts():
    program = """
import sys
import surveyimpute as si
from surveyimpute.arrays import expect_little_work

expect_little_work()
data = si.datasets.load("api_two_stage")
def figures():
    design = si.Design(data, "pw", psu=["dnum", "snum"], fpc=["fpc1", "fpc2"])
    results = design.mean(["api00", "enroll"], by="stype", missing="drop"), design.proportion("stype")
    results += design.ratio("api00", "api99"), design.total("api99", where="api00 > 600")
    return [result.to_frame().to_csv() for result in results]

interpreted = figures()
print("numba" in sys.modules)
import surveyimpute.compiling
print(interpreted == figures())
"""
    assert printed(program).split() == ["False", "True"]
