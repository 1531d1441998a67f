import sys

from ptxfit_server import main

sys.exit(main())
