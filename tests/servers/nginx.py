"""nginx as a reverse proxy."""

from tests.servers.network import accepts_connections
from tests.servers.programs import require
from tests.servers.server import Server


class Nginx(Server):
    """Serves the loopback ports `upstreams` in turn under `/monitor/`. It answers 502 if none is up."""

    def __init__(self, *upstreams):
        super().__init__()
        self.upstreams = upstreams

    def intercept(self, status):
        """From now on it answers by itself: 200 is a login page, and 302 leads to one. None ends that."""
        for switch in self.folder.glob("answer-*"):
            switch.unlink()
        if status:
            self.write(f"answer-{status}", "")

    def prepare(self):
        servers = " ".join(f"server {self.host}:{port} max_fails=0;" for port in self.upstreams)
        buffers = " ".join(f"{kind}_temp_path temp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        login = '"<!doctype html><title>Log in</title><main>Log in to the proxy</main>"'
        config = f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log access.log; default_type text/html; absolute_redirect off; {buffers}
                upstream daemons {{ {servers} }}
                server {{
                    listen {self.address};
                    location /login {{ return 200 {login}; }}
                    location /monitor/ {{
                        if (-f {self.folder}/answer-200) {{ return 200 {login}; }}
                        if (-f {self.folder}/answer-302) {{ return 302 /login; }}
                        if (-f {self.folder}/answer-503) {{ return 503; }}
                        proxy_pass http://daemons/;
                        proxy_max_temp_file_size 0;
                    }}
                }}
            }}"""
        self.write("nginx.conf", config)

    def launch(self):
        self.spawn(require("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")

    def ready(self):
        return accepts_connections(self.port)
