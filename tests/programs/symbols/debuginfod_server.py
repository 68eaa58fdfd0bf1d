"""Serves the current folder on a free port of 127.0.0.1, prints the port, and ends after one request."""
import http.server

with http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler) as server:
    print(server.server_port, flush=True)
    server.timeout = 30
    server.handle_request()
