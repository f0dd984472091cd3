"""A TLS server that answers 204 to what verifies with the keys in keys.json, and 401 to the rest."""

import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def serve(verifies, answer_challenge=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            keys = json.loads(Path("keys.json").read_text())
            if challenge := self.headers["webhook-challenge"]:
                self.send_response(204)
                self.send_header("webhook-challenge-response", answer_challenge(keys, challenge))
            else:
                self.send_response(204 if verifies(keys, self.headers, body) else 401)
            self.send_header("Content-Length", "0")
            self.end_headers()

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    print(json.dumps({"port": server.server_port}), flush=True)
    server.serve_forever()
