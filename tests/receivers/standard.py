"""A receiver on the official `standardwebhooks`."""

from serving import serve
from standardwebhooks import Webhook, WebhookAsymmetric, WebhookVerificationError


def verifier(keys):
    if "endpoint_id" in keys:
        return WebhookAsymmetric(keys["endpoint_id"], keys["secrets"])
    return Webhook(keys["secrets"][0])


def verifies(keys, headers, body):
    try:
        verifier(keys).verify(body, dict(headers))
    except WebhookVerificationError:
        return False
    return True


serve(verifies, lambda keys, challenge: verifier(keys).endpoint_verification_response(challenge))
