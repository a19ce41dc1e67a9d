"""A node as a process: start-up, signals and exit codes.

Nothing heavy is imported here, so that signals are in hand before ROS and NumPy start threads.
"""

import os
import signal
import sys
import threading
from importlib import import_module
from importlib.util import find_spec

from mono_depth_ros.errors import InputError
from mono_depth_ros.memory import keep_large_blocks, share_one_heap

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def run(module: str, node_class: str) -> int:
    """Spin a node until Ctrl-C or SIGTERM, and return the exit code.

    An InputError ends the process with its message and code 1; a node that has finished its
    work raises SystemExit.
    """
    # Blocked signals interrupt neither a publish nor the teardown, however often they come.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    if find_spec("rclpy") is None:
        print(
            "This node needs ROS 2, and rclpy was not found. Source your distribution's "
            "setup.bash, or use `mono_depth predict`, which runs without ROS.",
            file=sys.stderr,
        )
        return 1
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_large_blocks()
    share_one_heap()

    import rclpy
    from rclpy.exceptions import ParameterException
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.logging import get_logger
    from rclpy.signals import SignalHandlerOptions

    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        print(f"ROS did not start. Check --ros-args and its files: {error}", file=sys.stderr)
        return 1
    executor = SingleThreadedExecutor()
    stopping = threading.Event()

    def wait_for_signal() -> None:
        signal.sigwait(STOP_SIGNALS)
        stopping.set()
        executor.wake()

    threading.Thread(target=wait_for_signal, daemon=True).start()
    try:
        executor.add_node(getattr(import_module(module), node_class)())
        while not stopping.is_set():
            executor.spin_once()
    except (InputError, OSError, ParameterException) as error:
        get_logger(node_class).fatal(str(error))
        return 1
    except ModuleNotFoundError as error:
        get_logger(node_class).fatal(f"{error}. docs/install.md says how to install it.")
        return 1
    finally:
        for node in executor.get_nodes():
            node.destroy_node()
        rclpy.try_shutdown()
    return 0
