"""The limits of size and time in writing and reading logs."""

# Peers choose some of a record's values. A longer one is cut, so no line comes near MAX_LINE.
MAX_VALUE = 256 * 1024
CUT_VALUE = 1024
MAX_LINE = 8 * 1024 * 1024
MAX_RECEIPT = 64 * 1024 * 1024
MAX_KEY_FILE = 4096
MAX_PUBLIC_KEYS_FILE = 1024 * 1024
# All of a key's rotations go into one value of a record, so they must fit MAX_VALUE.
MAX_ROTATIONS = 400

# How much is read at a time: of a log, and of the ledger when a writer looks for its last line.
BLOCK_BYTES = 256 * 1024
TAIL_BYTES = 8192

# How long to wait for the ledger's lock. A client that is stopping its broker allows very little.
OPEN_LOCK_SECONDS = 2.0
SEAL_LOCK_SECONDS = 0.04
PRUNE_LOCK_SECONDS = 10.0
LOCK_RETRY_SECONDS = 0.001

# How long `log --follow` holds a new call back, so that it can be shown with its outcome.
RESULT_WAIT_SECONDS = 2.0
# How far below a given folder other log folders are looked for.
MAX_FOLDER_DEPTH = 3
# How many sessions stay in memory after the source of a call was looked up in them.
MAX_SOURCE_SESSIONS = 32
