#!/usr/bin/env python
"""Django's management commands, the same as `cyclegate manage`."""

import sys

from orchestration.site.parts import main

if __name__ == "__main__":
    sys.argv.insert(1, "manage")
    main()
