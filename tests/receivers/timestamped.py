"""A receiver around the `verify` function of the source code in its first argument."""

import sys

from serving import serve

snippet = {}
exec(sys.argv[1], snippet)
serve(lambda keys, headers, body: snippet["verify"](keys["secrets"], headers["X-Sealpost-Signature"], body))
