"""Time every feature beside its fastest peer, checking that the answers agree. Prints a Markdown table.

python benchmarks/speed.py [SECTION ...]
"""

import argparse
from importlib import import_module

from timing import HEADER

SECTIONS = {
    "main": "imputation.main_job",
    "nhanes": "estimation.nhanes_results",
    "estimates": "estimation.results",
    "wide": "wide.results",
    "whole": "whole_jobs.results",
    "imputers": "imputation.results",
    "mixed": "imputation.mixed_results",
    "files": "reading.results",
    "start-up": "commands.start_up",
    "command": "commands.estimates",
    "studies": "commands.studies",
    "defaults": "scale.defaults",
    "one-pass": "scale.one_pass",
    "million": "scale.million",
    "supplied": "scale.supplied",
    "cores": "scale.cores",
    "growth": "growth.estimates",
    "imputer-growth": "growth.imputers",
    "wide-growth": "wide.growth",
    "file-growth": "growth.files",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"by default all: {', '.join(SECTIONS)}")
    print(HEADER)
    for name in parser.parse_args().sections or SECTIONS:
        module, function = SECTIONS[name].split(".")
        for result in getattr(import_module(module), function)():
            print(result, flush=True)


if __name__ == "__main__":
    main()
