import sys

from ptxfit.cli import main

sys.exit(main())
