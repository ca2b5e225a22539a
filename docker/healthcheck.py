"""Exit with 0 if this container's server and its database answer."""

import os
import sys
from http.client import HTTPConnection

# Unlike urllib, this never goes through a proxy that the environment names.
server = HTTPConnection("127.0.0.1", int(os.environ["LABELER_PORT"]), timeout=8)
server.request("GET", "/healthz")
sys.exit(server.getresponse().status != 200)
