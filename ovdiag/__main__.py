import sys

from ovdiag.cli.main import main

sys.exit(main())
