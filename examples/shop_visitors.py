"""Visits shop_server: `shop_visitors.py COUNT` sends that many visitors, and `stop` stops the server."""
import socket
import sys
import time
import uuid


def connect() -> socket.socket:
    """Gives a server that has just been started some seconds to come up."""
    server = socket.socket(socket.AF_UNIX)
    for _ in range(200):
        if server.connect_ex("shop.socket") == 0:
            return server
        time.sleep(0.05)
    sys.exit("shop_server is not running in this folder")


def visit(server: socket.socket) -> None:
    user = uuid.uuid4().hex[:12]
    views = "".join(f"view {user} /catalogue/items/{item}\n" for item in range(10, 26))
    server.sendall(f"login {user}\n{views}logout {user}\n".encode())


with connect() as connection:
    if sys.argv[1] == "stop":
        connection.sendall(b"stop\n")
    else:
        for _ in range(int(sys.argv[1])):
            visit(connection)
            time.sleep(0.001)
    connection.shutdown(socket.SHUT_WR)
    connection.recv(1)  # The server closes its end when it has handled everything.
