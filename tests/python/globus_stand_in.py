"""A STAND-IN for Globus Auth, Transfer and Compute: ours, on loopback, and not the real services.

It has the routes that the SDKs call. Each collection is a local folder, and the Compute endpoint
runs functions in this process. See isolation.py.
"""

import base64
import json
import re
import shutil
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import isolation

CLIENT, SOURCE, DESTINATION, ENDPOINT = (str(uuid.UUID(int=n)) for n in range(1, 5))
SECRET, TOKEN = "stand-in-secret", "stand-in-token"
PORT = 5000  # where the Compute SDK looks in its environment "local"
ENVIRONMENT = {
    "GLOBUS_SDK_ENVIRONMENT": "local",
    **{f"GLOBUS_SDK_SERVICE_URL_{s}": f"http://localhost:{PORT}" for s in ("AUTH", "TRANSFER")},
    **dict.fromkeys(("GLOBUS_CLIENT_ID", "GLOBUS_COMPUTE_CLIENT_ID"), CLIENT),
    **dict.fromkeys(("GLOBUS_CLIENT_SECRET", "GLOBUS_COMPUTE_CLIENT_SECRET"), SECRET),
}


class RefusalError(Exception):
    """Its arguments: the HTTP status, the code and the message."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = json.loads(body) if body[:1] == "{" else dict(parse_qsl(body or url.query))
        try:
            status, reply = 200, self.server.answer(url.path, fields, self.headers["Authorization"])
        except RefusalError as error:
            status, code, message = error.args
            reply = {"code": code, "message": message, "request_id": "0"}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, collections):
        assert isolation.inside()
        super().__init__(("127.0.0.1", PORT), Handler)
        self.collections = collections
        self.tasks, self.functions, self.cancelled = {}, {}, []
        self.trouble = None  # what new Transfer tasks report in place of running
        self.queue = threading.Event()  # Compute tasks wait until it is set
        self.queue.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, fields, authorization):
        login = "Basic " + base64.b64encode(f"{CLIENT}:{SECRET}".encode()).decode()
        if authorization != (login if "oauth2" in path else f"Bearer {TOKEN}"):
            raise RefusalError(401, "AuthenticationFailed", "Wrong credentials")
        for pattern, method in {
            "/v2/oauth2/token": self.token,
            "/v0.10/submission_id": lambda _: {"value": str(uuid.uuid4())},
            "/v0.10/operation/endpoint/(.*)/(.*)": self.operation,
            "/v0.10/(transfer|delete)": self.submit,
            "/v0.10/task/(.*)/cancel": lambda _, task: self.cancelled.append(task) or {},
            "/(?:v0.10/task|v2/tasks)/(.*)": lambda _, task: self.tasks[task],
            "/v2/version": lambda _: {"min_ep_version": "1.0.0", "min_sdk_version": "1.0.0"},
            "/v3/functions": self.register,
            f"/v3/endpoints/{ENDPOINT}/submit": self.call,
        }.items():
            if match := re.fullmatch(pattern, path):
                return method(fields, *match.groups())
        raise RefusalError(404, "ClientError.NotFound", f"No {path}")

    def token(self, fields):
        def grant(scope):
            servers = {"transfer": "transfer.api.globus.org", "facd7ccc": "funcx_service"}
            server = next((s for key, s in servers.items() if key in scope), "auth.globus.org")
            lasting = {"access_token": TOKEN, "expires_in": 3600, "token_type": "Bearer"}
            return {"scope": scope, "resource_server": server} | lasting

        first, *others = map(grant, fields["scope"].split())
        return first | {"other_tokens": others}

    def place(self, collection, path):
        return self.collections[collection] / path.lstrip("/")

    def operation(self, fields, collection, name):
        path = self.place(collection, fields.get("path") or fields["new_path"])
        try:
            if name == "ls":
                shown = [
                    p for p in path.iterdir() if p.name[0] != "." or fields["show_hidden"] == "1"
                ]
                return {"DATA": list(filter(None, map(self.entry, shown)))}
            if path.exists():
                code = "ExternalError.MkdirFailed.Exists" if name == "mkdir" else "Exists"
                raise RefusalError(502 if name == "mkdir" else 409, code, "Path already exists")
            if name == "mkdir":
                path.mkdir()
            else:
                self.place(collection, fields["old_path"]).rename(path)
        except FileNotFoundError as error:
            raise RefusalError(404, "ClientError.NotFound", error.strerror) from error
        return {"DATA_TYPE": "result"}

    def entry(self, path):
        try:
            size = path.lstat().st_size
        except FileNotFoundError:
            return None
        return {"name": path.name, "type": "dir" if path.is_dir() else "file", "size": size}

    def submit(self, order, kind):
        state = {"status": "SUCCEEDED", "nice_status": None}
        try:
            for item in [] if self.trouble else order["DATA"]:
                getattr(self, kind)(order, item)
        except OSError as error:
            state |= {
                "status": "FAILED",
                "fatal_error": {"description": f"{error.filename}: {error.strerror}"},
            }
        task = str(uuid.uuid4())
        counts = {"bytes_transferred": 0, "subtasks_succeeded": 0}
        self.tasks[task] = state | counts | (self.trouble or {})
        return {"task_id": task}

    def transfer(self, order, item):
        source = self.place(order["source_endpoint"], item["source_path"])
        shutil.copyfile(source, self.place(order["destination_endpoint"], item["destination_path"]))

    def delete(self, order, item):
        path = self.place(order["endpoint"], item["path"])
        if path.is_dir() and order["recursive"]:
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=order["ignore_missing"])

    def register(self, fields):
        names, function = {}, str(uuid.uuid4())
        exec(fields["function_code"], names)
        self.functions[function] = names[fields["function_name"]]
        return {"function_uuid": function}

    def call(self, fields):
        from globus_compute_sdk.serialize import ComputeSerializer

        ((function, (payload,)),) = fields["tasks"].items()
        serializer, task = ComputeSerializer(), str(uuid.uuid4())
        arguments, keywords = map(serializer.deserialize, serializer.unpack_buffers(payload))
        self.tasks[task] = {"task_id": task, "status": "waiting-for-nodes"}

        def run():
            self.queue.wait()
            result = serializer.serialize(self.functions[function](*arguments, **keywords))
            self.tasks[task] = {"task_id": task, "status": "success", "result": result}

        threading.Thread(target=run, daemon=True).start()
        return {"tasks": {function: [task]}}
