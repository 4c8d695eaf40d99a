"""How siterisk starts its own child processes."""

from pipelines.cli import main

if __name__ == "__main__":
    main(prog_name="siterisk")
