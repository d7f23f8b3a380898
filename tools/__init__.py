"""What builds and checks the site. Only `hooks` knows about MkDocs, and only `plugin` pytest."""

import gc

# These tools import torch and MkDocs. At the default threshold of 700, a quarter of the time that
# those imports take goes into collecting garbage.
gc.set_threshold(100_000)
