"""What tests outside the lab find where the adb server would be."""

import socketserver
import threading


class ListingServer(socketserver.ThreadingTCPServer):
    """Answers `host:devices` with `listing`, and refuses the rest. It knows of no real phone.

    It also stands in for states that no virtual phone can be put in, such as "no permissions".
    """

    daemon_threads = True

    def __init__(self, listing=""):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.listing = listing
        self.env = {"ANDROID_ADB_SERVER_PORT": str(self.server_address[1])}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        request = self.rfile.read(int(self.rfile.read(4) or b"0", 16))
        if request == b"host:devices":
            status, text = b"OKAY", self.server.listing.encode()
        else:
            status, text = b"FAIL", b"device not found"
        self.wfile.write(b"%s%04x%s" % (status, len(text), text))
