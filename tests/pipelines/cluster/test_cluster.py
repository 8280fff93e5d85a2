"""One cluster on loopback: a head with no CPU or GPU, and nodes with logical GPUs."""

import shlex
import subprocess
import sys
from pathlib import Path

import joblib
import pytest
import ray
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from pipelines.run.folder import RunFolder
from pipelines.store.location import Location
from tests.support.loopback import ROOT, local_cluster, serving, wait_until
from tests.support.own_classifiers import MODULE, fitted_pipeline
from tests.support.stand_in import command, write_comments, write_config


@pytest.fixture(scope="module")
def cluster(s3):
    with local_cluster() as cluster:
        yield cluster


def submit(cluster, words, folder):
    """Plain `ray job submit`, which follows the job and takes on its outcome."""
    program = [Path(sys.executable).with_name("ray"), "job", "submit", "--address", cluster.jobs_address]
    return subprocess.Popen(
        [*program, "--working-dir", folder, "--", *map(str, words)],
        env=cluster.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def genes_on(cluster, *words):
    program = [sys.executable, "-m", "pipelines", *map(str, words), "--address", cluster.address]
    return subprocess.run(program, env=cluster.environment, capture_output=True, text=True, timeout=180)


def test_a_submitted_job_on_s3_waits_for_gpus_and_grows_onto_new_nodes(cluster, s3, tmp_path):
    bucket, log, upload = Location.of(s3.url), tmp_path / "log", tmp_path / "upload"
    log.mkdir()
    upload.mkdir()
    Location.of(write_comments(tmp_path / "in.csv", 512 * 40)).copy_to(bucket / "data" / "in.csv")
    config = write_config(tmp_path, preset="gpu", discriminator=f"{s3.url}/model")
    Location.of(tmp_path / "model" / "config.json").copy_to(bucket / "model" / "config.json")
    run = RunFolder(bucket / "run")

    job = submit(
        cluster, command(f"{s3.url}/data/*.csv", run, config, log=str(log), slow_while=str(upload)), upload
    )
    try:
        assert any("Waiting up to 60 s for a node with a GPU" in line for line in job.stdout)
        nodes = []
        for _ in range(2):
            nodes.append(cluster.add_node(gpus=1))
            wait_until(lambda: any(log.glob(f"*.{nodes[-1]}")) or job.poll() is not None)
        upload.rmdir()
        output = job.communicate(timeout=180)[0]
    finally:
        job.kill()
    assert job.returncode == 0, output
    assert {call.name.split(".")[2] for call in log.iterdir()} == set(nodes)
    ids = [id for table in run.read_candidates() for id in table["id"].to_pylist()]
    assert ids == [f"r{n}" for n in range(512 * 40)]
    assert run.manifest().state == "finished"


def test_an_output_in_a_submitted_jobs_own_folder_fails_the_job(cluster, tmp_path):
    write_comments(tmp_path / "in.csv", 8)
    job = submit(cluster, [sys.executable, "-m", "pipelines", "augment", "in.csv", "--out", "run"], tmp_path)
    output = job.communicate(timeout=180)[0]
    assert job.returncode == 1
    assert "would vanish" in output


def test_training_runs_on_a_worker_and_saves_to_s3(cluster, s3, tiny_base, reviews, tmp_path):
    if not cluster.nodes:
        cluster.add_node()
    config = tmp_path / "genes.yaml"
    config.write_text(yaml.safe_dump(tiny_base))
    outcome = genes_on(cluster, "train", reviews, "--out", f"{s3.url}/trained", "--config", config)
    assert outcome.returncode == 0, outcome.stderr
    model = Location.of(f"{s3.url}/trained")
    assert (model / "training.json").read_json()["report"]["macro_f1"] > 0.9
    assert (model / "model.safetensors").exists()


SHIPPING = """
import os, shutil, sys
import ray
from genes_core.model_names import as_name
from genes_core.models.black_box import BlackBox
from pipelines.cluster.shipping import ship_model
from pipelines.ray_session import ray_session

@ray.remote(num_cpus=1)
def verdicts(models):
    return [BlackBox.load(one.unpack()).log_probs(["awful", "lovely"]).argmax(1).tolist() for one in models]

with ray_session(sys.argv[1]) as session:
    os.chdir(sys.argv[2])
    names = ["model.joblib", "house_rules:predict", as_name(lambda texts: [t == "lovely" for t in texts])]
    models = [ship_model(session, name) for name in names]
    os.chdir("..")
    shutil.rmtree(sys.argv[2])
    print(ray.get(verdicts.remote(models)))
"""


def test_a_pipeline_a_function_and_an_object_reach_a_node_without_the_drivers_files(cluster, tmp_path):
    if not cluster.nodes:
        cluster.add_node()
    (own := tmp_path / "own").mkdir()
    joblib.dump(fitted_pipeline(), own / "model.joblib")
    (own / "house_rules.py").write_text(MODULE)
    program = [sys.executable, "-c", SHIPPING, cluster.address, own]
    outcome = subprocess.run(program, env=cluster.environment, capture_output=True, text=True, timeout=180)
    assert outcome.stdout.strip() == "[[0, 1], [0, 1], [0, 1]]", outcome.stderr


def test_a_folder_that_a_node_cannot_see_is_refused(cluster, s3, tmp_path):
    def empty_store(request, respond):
        respond("404 Not Found", [])
        return []

    comments, config = write_comments(tmp_path / "in.csv", 8), write_config(tmp_path)
    with serving(empty_store) as address:
        node = cluster.add_node(AWS_ENDPOINT_URL=address, AWS_ENDPOINT_URL_S3=address)
        outcome = genes_on(cluster, "augment", comments, "--config", config, "--out", f"{s3.url}/unseen")
        cluster.remove_node(node)
    assert outcome.returncode == 1
    assert "cannot read" in outcome.stderr.splitlines()[-1]


def test_cluster_yaml_is_valid_and_safe():
    written = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    config = prepare_config(written)
    validate_config(config)
    head, workers = (
        config["available_node_types"][name] for name in (config["head_node_type"], "gpu_worker")
    )
    assert "GPU" not in head["resources"]
    assert workers["min_workers"] == 0 < workers["max_workers"]
    assert workers["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot"
    assert workers["node_config"]["IamInstanceProfile"]
    assert config["auth_mode"] == "token"
    assert f":{ray.__version__}-" in config["docker"]["image"]
    assert "constraints.txt" in config["setup_commands"][0]
    assert "--dashboard-host=127.0.0.1" in shlex.split(config["head_start_ray_commands"][-1])
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())


def test_the_rayjob_example_runs_a_real_command_on_this_ray(genes):
    spec = yaml.safe_load((ROOT / "examples" / "rayjob.yaml").read_text())["spec"]
    assert spec["rayClusterSpec"]["rayVersion"] == ray.__version__
    program, name, *words = shlex.split(spec["entrypoint"])
    usage = genes(name, "--help").out
    assert program == "genes"
    assert all(word in usage for word in words if word.startswith("--"))
