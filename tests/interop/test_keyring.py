"""A real Secret Service and a real terminal. Needs dbus and gnome-keyring; run `cargo build` first."""

import http.server
import json
import os
import re
import signal
import subprocess
import tempfile
import threading
import unittest
from datetime import UTC, datetime
from pathlib import Path

import pexpect
from test_mcp import CONNECT

PHRASE = "legal winner thank year wave sausage worth useful legal winner thank yellow"
KEY = "at_" + "Ab3" * 15
PROJECT = "11111111-0000-4000-8000-000000000000"
IDENTITY = "22222222-0000-4000-8000-000000000000"
# A bus of the test's own, so that nobody's real keyring is touched.
SESSION = """printf password | gnome-keyring-daemon --unlock --components=secrets >/dev/null
echo "$DBUS_SESSION_BUS_ADDRESS"; cat"""


class Service(http.server.BaseHTTPRequestHandler):
    """The three reads that a login makes."""

    def do_GET(self):
        now = (
            datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        )
        snapshot = Path(__file__).parents[1] / "fixtures" / "snapshot-v1.json"
        context = json.loads(json.loads(snapshot.read_text())["response"])
        identity = {"id": IDENTITY, "did": "", "display_name": "", "status": "active"}
        body = {
            "context": {"project": {"id": PROJECT}},
            "identities": {"identities": [identity]},
            "local-context": context | {"generated_at": now},
        }[self.path.rsplit("/", 1)[1]]
        self.send_response(
            200 if self.headers["Authorization"] == f"Bearer {KEY}" else 401
        )
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class RealKeyring(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        self.env["XDG_RUNTIME_DIR"] = self.enterContext(tempfile.TemporaryDirectory())
        session = self.enterContext(
            subprocess.Popen(
                ["dbus-run-session", "--", "sh", "-c", SESSION],
                env=self.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,
            )
        )
        self.addCleanup(os.killpg, session.pid, signal.SIGTERM)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = session.stdout.readline().strip()

    def run_program(self, *argv, stdin=""):
        where = {"env": self.env, "cwd": self.home}
        return subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
            **where,
        )

    def connect(self, line, stdin=""):
        done = self.run_program(CONNECT, *line.split(), stdin=stdin)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def in_terminal(self, line):
        where = {"env": self.env, "cwd": self.home}
        terminal = pexpect.spawn(str(CONNECT), line.split(), encoding="utf-8", **where)
        self.addCleanup(terminal.close)
        return terminal

    def answer(self, terminal, prompt, text):
        """Types once the echo is off, and gives what was shown up to the prompt."""
        terminal.expect(prompt)
        shown, match = terminal.before, terminal.match
        self.assertTrue(terminal.waitnoecho(10))
        terminal.sendline(text(match) if callable(text) else text)
        return shown

    def log_in(self):
        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Service))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        origin = f"http://127.0.0.1:{server.server_port}"
        terminal = self.in_terminal(f"login --origin {origin} --allow-loopback-http")
        self.answer(terminal, f"token for {origin}: ", KEY)
        shown = terminal.read()
        self.assertIn("Logged in", shown)
        self.assertNotIn(KEY, shown)

    def test_a_login_is_kept_in_the_keyring_until_logout(self):
        self.log_in()
        self.assertIn("Tuesdays", self.connect("hook --harness codex"))
        files = [path for path in self.home.rglob("*") if path.is_file()]
        self.assertFalse([path for path in files if KEY.encode() in path.read_bytes()])

        bindings = self.home / ".config/agenttool-connect/bindings.json"
        logged_in = bindings.read_text()
        self.connect("logout")
        bindings.write_text(logged_in)
        self.assertIn(
            "the keyring has no credential", self.connect("hook --harness codex")
        )

    def test_a_locked_keyring_costs_only_the_hosted_memories(self):
        self.log_in()
        self.connect("handoff --append", stdin="Next: migrate.")
        self.run_program(
            *[
                "dbus-send",
                "--session",
                "--print-reply",
                "--dest=org.freedesktop.secrets",
            ],
            *["/org/freedesktop/secrets", "org.freedesktop.Secret.Service.Lock"],
            "array:objpath:/org/freedesktop/secrets/collection/login",
        ).check_returncode()
        envelope = self.connect("hook --harness codex")
        self.assertIn("keyring_unavailable", envelope)
        self.assertIn("Next: migrate.", envelope)
        refused = self.run_program(
            CONNECT, "keys", "import", "--phrase-stdin", stdin=PHRASE
        )
        self.assertIn("--store file", refused.stderr)

    def test_a_new_phrase_is_confirmed_stored_and_exported(self):
        terminal = self.in_terminal("keys new")
        words = re.findall(
            r"\d+\. ([a-z]+)", self.answer(terminal, "press Enter. ", "")
        )
        self.assertEqual(len(words), 24)
        for _ in range(3):
            self.answer(terminal, r"Word (\d+): ", "not a word")
        self.answer(terminal, "do not match.*again. ", "")
        self.assertIn("no key named", self.run_program(CONNECT, "keys", "show").stderr)
        self.answer(terminal, "press Enter. ", "")
        for _ in range(3):
            self.answer(
                terminal, r"Word (\d+): ", lambda asked: words[int(asked[1]) - 1]
            )
        shown = terminal.read()
        self.assertIn(self.connect("keys show").split()[3], shown)

        sheet = self.answer(self.in_terminal("keys export"), "Press Enter", "")
        self.assertEqual(re.findall(r"\d+\. ([a-z]+)", sheet), words)
        self.assertIn("key_exists", self.in_terminal("keys new").read())

    def test_a_phrase_pasted_over_several_lines_is_read_whole(self):
        terminal = self.in_terminal("keys import")
        self.answer(terminal, "> ", PHRASE.replace(" worth", "\n\nworth") + "\n")
        shown = terminal.read()
        self.assertNotIn("useful", shown)
        self.assertIn(
            self.connect("keys show --phrase-stdin", stdin=PHRASE).split()[3], shown
        )

    def test_an_interrupt_takes_the_phrase_off_the_screen(self):
        self.connect("keys import --phrase-stdin", stdin=PHRASE)
        terminal = self.in_terminal("keys export")
        terminal.expect("Press Enter")
        self.assertTrue(terminal.waitnoecho(10))
        terminal.sendintr()
        self.assertIn("\x1b[?1049l", terminal.read())
