"""`python -m slotwise worker tasks:app`"""

import sys

from ._supervisor.command_line import main

if __name__ == "__main__":
    sys.exit(main())
