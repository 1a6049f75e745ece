"""Our capsules and lenses against AgentTool's JSON schemas, found under CONFORMANCE_DIR."""

import json
import os
import subprocess
import unittest
from pathlib import Path

from jsonschema import Draft202012Validator
from test_mcp import CONNECT


def capsule_command(name, document):
    argv = [CONNECT, "capsule", name]
    return json.loads(
        subprocess.check_output(argv, input=json.dumps(document), text=True)
    )


@unittest.skipUnless("CONFORMANCE_DIR" in os.environ, "needs CONFORMANCE_DIR")
class Schemas(unittest.TestCase):
    def test_what_we_make_is_valid(self):
        folder = Path(os.environ["CONFORMANCE_DIR"], "continuity")
        cases = json.loads((folder / "afterglow.json").read_text())
        capsules = [
            capsule_command("create", case["input"])
            for case in cases
            if case["op"] == "create_capsule" and "error" not in case["expect"]
        ]
        (sealed,) = (Path(__file__).parents[1] / "fixtures").glob(
            "capsule-v1/*.capsule.json"
        )
        capsules.append(json.loads(sealed.read_text()))
        self.assertGreater(len(capsules), 10)
        for kind, documents in [
            ("capsule", capsules),
            ("lens", [capsule_command("lens", capsule) for capsule in capsules]),
        ]:
            schema = folder / f"schemas/agenttool-afterglow-{kind}-v0.1.schema.json"
            validator = Draft202012Validator(json.loads(schema.read_text()))
            for document in documents:
                self.assertEqual(list(validator.iter_errors(document)), [])
