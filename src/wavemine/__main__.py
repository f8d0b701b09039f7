"""`python -m wavemine` is the `wavemine` command."""

import sys

from wavemine.cli.main import main

sys.exit(main())
