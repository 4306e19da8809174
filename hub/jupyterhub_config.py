"""A class on one Linux machine. docs/classroom.md has the steps, and its limits."""

import sys

c = get_config()  # noqa: F821 (JupyterHub provides it)

# Passwords cross this connection: put a proxy with TLS in front, or set ssl_cert and ssl_key.
c.JupyterHub.ip = "127.0.0.1"
c.JupyterHub.port = 8000

# Learners log in with their own account's password. Accounts outside the group are refused.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {"coursework"}

# Each server runs as its learner. -P keeps their own files from being imported in its place.
c.JupyterHub.spawner_class = "localprocess"
c.Spawner.cmd = [sys.executable, "-P", "-m", "coursework.hub_server"]

# Left alone, BLAS would start a thread for each core of the machine in every process of the class.
c.Spawner.environment = {"COURSEWORK_BACKEND": "cpu", "OPENBLAS_NUM_THREADS": "1"}

# A whole class arrives in the same minute, and the servers then start slowly.
c.Spawner.http_timeout = 300

# Every lesson that was opened holds a kernel. Free those of closed tabs, then the server.
c.Spawner.args = [
    "--MappingKernelManager.cull_idle_timeout=1800",
    "--ServerApp.shutdown_no_activity_timeout=3600",
]
