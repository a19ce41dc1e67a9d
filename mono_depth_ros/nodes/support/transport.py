"""Room for a whole camera frame on the receiving side of DDS.

Fast DDS passes frames on one computer through 512 kB of the sender's shared memory, and overwrites
what a busy receiver has not yet fetched. Only the sender can enlarge that. A UDP socket's buffer
belongs to the receiver, so the depth node asks for its input over UDP and enlarges the buffer.

Fast DDS reads its profile before a node has parameters, so the switch is an environment variable.
"""

import os
import socket
from contextlib import suppress
from pathlib import Path

SWITCH = "MONO_DEPTH_UDP_INPUT"
BUFFER_BYTES = 4 << 20  # Linux doubles it, which holds a 1080p frame.
BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
PROFILE = Path(__file__).with_name("receive_over_udp.xml")
PROFILE_VARIABLES = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_OTHER_VARIABLES = "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER"


def receive_over_udp() -> None:
    """Call before ROS starts. Leaves alone a user's own set-up, and a kernel with no room."""
    configured = any(map(os.environ.get, PROFILE_VARIABLES + _OTHER_VARIABLES))
    if _switched_off() or configured or any(Path().glob("DEFAULT_FAST*_PROFILES.xml")):
        return
    with suppress(OSError):
        if int(BUFFER_LIMIT.read_text()) >= BUFFER_BYTES:
            renamed = os.environ.get("ROS_DISTRO", "") >= "kilted"  # These warn of the old name.
            names = PROFILE_VARIABLES[1:] if renamed else PROFILE_VARIABLES
            os.environ.update(dict.fromkeys(names, str(PROFILE)))


def enlarge_receive_buffers() -> str:
    """Of this process's UDP sockets. No profile reaches those that ROS opens for localhost only.

    Returns a line for the log on all that this module has changed, or nothing.
    """
    if _switched_off():
        return ""
    sizes = []
    for link in Path("/proc/self/fd").glob("*"):
        if link.is_socket():
            with suppress(OSError), socket.socket(fileno=os.dup(int(link.name))) as own:
                size = own.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
                if own.type == socket.SOCK_DGRAM and size < 2 * BUFFER_BYTES:
                    own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, BUFFER_BYTES)
                    sizes.append(own.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF))
    changes = [f"enlarged the UDP receive buffers to {min(sizes) >> 10} kB"] if sizes else []
    if str(PROFILE) in map(os.environ.get, PROFILE_VARIABLES):
        changes.insert(0, "asked Fast DDS for input over UDP instead of shared memory")
    if not changes:
        return ""
    return f"For large frames, {' and '.join(changes)}. {SWITCH}=0 turns this off"


def _switched_off() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("0", "false", "no", "off")
