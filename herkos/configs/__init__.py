"""Client config files: finding them, reading their servers, and editing them in place.

`herkos.configs.launch.target_of(server)` gives what `herkos.probe` needs to start one.
"""

from herkos.configs.locations import find_configs
from herkos.configs.reader import Config, OtherEntry, read_config
from herkos.configs.server import AutoApproval, Server
from herkos.configs.syntax.document import ConfigError

__all__ = [
    "AutoApproval",
    "Config",
    "ConfigError",
    "OtherEntry",
    "Server",
    "find_configs",
    "read_config",
]
