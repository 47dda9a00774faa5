import sys

from simstudy.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
