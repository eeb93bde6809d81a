"""`python -m netsway`."""

from netsway.cli.app import main

raise SystemExit(main())
