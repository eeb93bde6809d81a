import os
import signal
import subprocess
import sys
import textwrap

import pytest

import netsway as ns
from netsway.cli.app import COMMANDS
from tests.cli.running import netsway

NAMES = [command.__name__ for command in COMMANDS]


def python(code, *arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", textwrap.dedent(code), *arguments]
    return subprocess.Popen(command, **pipes | options)


def with_command(body):
    """Return a program that is the real command line, with one more command, `job`."""
    return (
        "from netsway.cli.app import app, main\n"
        "from netsway.cli.commands import as_command\n"
        f"def job():\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"
        "app.add_command(as_command(job))\n"
        "raise SystemExit(main())\n"
    )


@pytest.mark.parametrize("command", [[], *([name] for name in NAMES)])
def test_help_shows_an_example(command):
    ran = netsway(*command, "--help")
    assert ran.status == 0
    assert ran.out.partition("Example")[2].count(" ".join(["netsway", *command])) >= 1


@pytest.mark.parametrize(
    ("command", "file"), [("infer", "FILE"), ("app", "[FILE]"), ("simulate", "[FILE]")]
)
def test_help_shows_whether_a_file_is_needed(command, file):
    assert netsway(command, "-h").out.startswith(f"Usage: netsway {command} [OPTIONS] {file}\n")


def test_a_probability_that_is_no_number_is_refused_before_any_reading():
    ran = netsway("infer", "missing.csv", "--min-probability", "nan")
    assert ran.status == 2
    assert "--min-probability" in ran.err


def test_help_loads_no_heavy_library():
    program = """
        import sys
        from netsway.cli.app import run
        run(["plan", "--help"])
        print(sorted(sys.modules.keys() & {"numpy", "pandas", "numba", "matplotlib", "rich"}))
    """
    assert python(program).communicate()[0].endswith("[]\n")


def test_the_module_runs_and_tells_its_version():
    ran = subprocess.run([sys.executable, "-m", "netsway", "--version"], capture_output=True)
    assert ran.stdout.split() == [b"netsway", ns.__version__.encode()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("infer missing.csv", "missing.csv"),
        ("rank missing.netsway", "missing.netsway"),
        ("rank empty.csv", "empty.csv"),
        ("rank damaged.netsway", "damaged.netsway"),
        ("infer opinions.csv --where group", "--where group=1"),
        ("infer opinions.csv --values yes=maybe", "no number"),
        ("infer opinions.csv --dynamics magic", "voter"),
        ("infer opinions.csv --workers 0", "workers"),
        ("infer opinions.csv --candidates missing.csv", "missing.csv"),
        ("rank ties.csv --horizon soon", "horizon"),
        ("rank ties.csv --source boss", "boss"),
        ("rank ties.csv --name who", "--nodes"),
        ("rank ties.csv --where group=1", "--where"),
        ("rank ties.csv --nodes people.csv --name who", "who"),
        ("infer opinions.csv --run a --run b", "--run is given 2 times"),
        ("simulate --steps 0", "steps"),
        ("simulate --agents 1000000000000", "fewer agents"),
        ("infer damaged.netsway", "a network already"),
        ("simulate ties.csv --agents 5", "--agents"),
        ("simulate --dynamics adoption --latency 2", "--latency does not apply"),
        ("rank ties.csv --fading 0.5", "fading"),
        ("infer opinions.csv --penalty 0.1", "penalty"),
    ],
)
def test_bad_input_exits_with_2_and_keeps_the_old_output(chain, here, arguments, cause):
    (here / "empty.csv").touch()
    (here / "people.csv").write_text("id\nAna\nBo\nCy\n")
    (here / "damaged.netsway").write_bytes(b"PK\x03\x04 cut short")
    (here / "old.csv").write_text("precious")
    ran = netsway(*arguments.split(), "-o", "old.csv")
    assert ran.status == 2
    assert cause in ran.err
    assert (here / "old.csv").read_text() == "precious"


@pytest.mark.parametrize("output", ["opinions.csv", "./opinions.csv", "nowhere/a.csv", "a.txt"])
def test_an_output_that_would_be_lost_or_harmful_is_refused(chain, output):
    before = chain.read_bytes()
    ran = netsway("infer", chain, "-o", output)
    assert (ran.status, ran.out, chain.read_bytes()) == (2, "", before)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and signals")
class TestProcess:
    def test_a_reader_that_stops_early_causes_no_noise(self):
        arguments = ["simulate", "--dynamics", "degroot", "--steps", "500", "--format", "csv"]
        process = python("from netsway.cli.app import main; raise SystemExit(main())", *arguments)
        assert process.stdout.readline() == "time,agent,opinion\n"
        process.stdout.close()
        complaints = process.stderr.read()
        process.wait()
        assert "Error" not in complaints and "Exception" not in complaints

    @pytest.fixture(params=[signal.SIGINT, signal.SIGTERM])
    def stop(self, request):
        return request.param

    def test_a_signal_during_a_write_leaves_no_file(self, here, stop):
        body = """
            import time
            from netsway.runtime.writing import atomic
            with atomic("out.csv") as draft:
                draft.write_text("half")
                print("ready", flush=True)
                time.sleep(60)
        """
        self.interrupt(body, stop)
        assert not list(here.iterdir())

    def test_a_signal_ends_a_kernel_that_never_returns_and_leaves_no_file(self, here, stop):
        body = """
            import numba, threading
            from netsway.runtime.writing import atomic
            @numba.njit("float64(float64)", nogil=True)
            def spin(x):
                while x > 0:
                    x = x % 7 + 1
                return x
            spin(0.0)
            with atomic("out.csv") as draft:
                draft.write_text("half")
                threading.Timer(0.2, print, ["ready"], {"flush": True}).start()
                spin(1.0)
        """
        self.interrupt(body, stop)
        assert not list(here.iterdir())

    def interrupt(self, body, stop):
        process = python(with_command(body), "job")
        try:
            assert process.stdout.readline() == "ready\n"
            process.send_signal(stop)
            assert "Traceback" not in process.communicate(timeout=20)[1]
            assert process.returncode == 128 + stop
        finally:
            process.kill()

    def test_a_long_run_draws_a_bar_on_a_terminal(self):
        body = """
            from netsway.cli import running
            from netsway.runtime.pool import announce
            running.SECONDS_BEFORE_BAR = 0
            announce("weighing [bold]ties", 1, 2)
            announce("weighing [bold]ties", 2, 2)
        """
        screen, terminal = os.openpty()
        environment = os.environ | {"TERM": "xterm"}
        out = python(with_command(body), "job", stderr=terminal, env=environment).communicate()[0]
        os.write(terminal, b"\n")
        shown = os.read(screen, 10_000).decode()
        os.close(screen)
        os.close(terminal)
        assert out == "" and "weighing [bold]ties" in shown and "50%" in shown


def test_only_a_run_that_compiles_says_so(here):
    (here / "netsway_kernel.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef double(x):\n    return 2 * x\n"
    )
    program = with_command("import netsway_kernel\nnetsway_kernel.double(1)")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(here), "NUMBA_DISABLE_JIT": "0"}
    first, second = (python(program, "job", env=environment).communicate()[1] for _ in range(2))
    assert first.startswith("Compiling") and first.count("\n") == 1
    assert second == ""
