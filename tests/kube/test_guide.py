"""docs/kubernetes.md, followed to the letter."""

import re

from apiserver import ROOT
from harness import until
from site_with_pods import RACK

GUIDE = (ROOT / "docs/kubernetes.md").read_text()


def block(language):
    return next(text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", GUIDE)
                if kind == language)


def test_the_set_up_and_the_example_pod(site):
    site.run("sacctmgr -i delete account vision,speech")
    site.conf.write_text("ClusterName=pods\n" + block(""))
    (site.work / "packaging").symlink_to(ROOT / "packaging")
    env = {"KUBECONFIG": str(site.api.admin_config),
           "PATH": f"{site.env['PATH']}:{site.api.programs}"}
    assert "every right" in site.out("sh", "-ec", block("sh"), env=env)

    for index in range(4):
        site.node(f"n{index}", labels={RACK: "r1"}, memory="512Gi")
        site.run("kubectl create -f -", env=env,
                 input=block("yaml").replace("train-0", f"train-{index}"))
    site.start(f"--kubeconfig={site.work}/kubeconfig")
    assert len(set(site.placed(*(f"train-{index}" for index in range(4))))) == 4
    job = site.job_of("train-0")
    until(lambda: site.account(job, "User,Account,Timelimit") == "kube:vision|vision|12:00:00",
          "the job in sacct")
