"""The training command: `python -m fadapt.train algo=cflownet fault=actuator -m seed=0-9`."""

import signal
import sys

from fadapt.experiment import processes


def main(arguments: list[str]) -> int:
    """After a signal, the exit status is 128 plus its number."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        if not {"-h", "--help", "-c", "--cfg"} & {*arguments}:
            processes.start_server()  # it imports torch while this process reads the configs
        from fadapt.cli.main import run

        return run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        processes.end_children()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
