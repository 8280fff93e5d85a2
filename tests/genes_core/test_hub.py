import os
import subprocess
import sys

from werkzeug import Response

from tests.support import ROOT
from tests.support.loopback import serving


def test_a_time_out_of_years_does_not_break_the_hubs_client(tmp_path):
    with serving(Response(status=404)) as url:
        hub = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": str(10**9)}
        code = "from genes_core.hub import find_model; find_model('nobody/nothing')"
        done = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | hub, cwd=ROOT, capture_output=True, text=True
        )
    assert "the hub did not supply it" in done.stderr.splitlines()[-1]
