"""The real Label Studio, on loopback and with its analytics off. `LABEL_STUDIO` names its
command."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

TOKEN = "0123456789abcdef"
OFF = "COLLECT_ANALYTICS", "LATEST_VERSION_CHECK", "LABEL_STUDIO_COLLECT_ANALYTICS"


class Studio:
    def __init__(self, port):
        self._address = f"http://127.0.0.1:{port}/api/"

    def raw(self, route, body=None):
        headers = {"Authorization": f"Token {TOKEN}", "Content-Type": "application/json"}
        request = Request(self._address + route, body and json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return response.read()

    def call(self, route, body=None):
        return json.loads(self.raw(route, body))

    def project(self, config, tasks):
        """Its number, and its tasks in order."""
        number = self.call("projects/", {"title": "pets", "label_config": config})["id"]
        self.call(f"projects/{number}/import", tasks)
        found = self.call(f"tasks/?project={number}&page_size=1000&fields=all")["tasks"]
        return number, sorted(found, key=lambda task: task["id"])

    def annotate(self, task, control, target, choices, **more):
        result = {"from_name": control, "to_name": target, "type": "choices"}
        body = {"result": [result | {"value": {"choices": choices}}], **more}
        self.call(f"tasks/{task['id']}/annotations/", body)

    def export(self, number, kind):
        return self.raw(f"projects/{number}/export?exportType={kind}")


@contextmanager
def running(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = dict.fromkeys(OFF, "false") | {"SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
    settings |= {"FEATURE_FLAGS_OFFLINE": "true", "LABEL_STUDIO_BASE_DATA_DIR": str(folder)}
    command = [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", "127.0.0.1", "--port", str(port), "--user-token", TOKEN]
    command += ["--username", "reviewer@example.com", "--password", "only-for-this-test"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, env=os.environ | settings, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 400
        while True:
            assert process.poll() is None and time.monotonic() < deadline, (
                folder / "log"
            ).read_text()
            with suppress(OSError):
                (studio := Studio(port)).call("projects/")
                break
            time.sleep(1)
        yield studio
    finally:
        process.kill()
        process.wait()
