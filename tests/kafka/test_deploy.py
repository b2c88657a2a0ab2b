"""The deployment files hold settings that the daemon accepts."""

from pathlib import Path

import yaml

from metasift.config.load import load_settings

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_the_compose_daemon_is_pointed_at_a_listener_that_its_broker_advertises():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    environment = services["metasift"]["environment"] | {"METASIFT_HTTP_TOKEN": "x" * 48}
    (server,) = load_settings(environment=environment).kafka.bootstrap_servers
    assert f"://{server}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert all(
        port.startswith("127.0.0.1:") for each in services.values() for port in each["ports"]
    )


def test_the_stateful_set_mounts_the_settings_and_secrets_that_it_names(tmp_path):
    config, _, replicas = yaml.safe_load_all((DEPLOY / "kubernetes/metasift.yaml").read_text())
    (container,) = replicas["spec"]["template"]["spec"]["containers"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    ((name, text),) = config["data"].items()
    assert container["args"][-1] == f"{mounts['settings']}/{name}"
    for secret in ("http-token", "kafka-password"):
        (tmp_path / secret).write_text(secret * 4)
    (tmp_path / name).write_text(text.replace(mounts["secrets"], str(tmp_path)))
    settings = load_settings(tmp_path / name, environment={})
    assert settings.kafka.sasl_password.reveal() == "kafka-password" * 4
    assert settings.http.port == container["ports"][0]["containerPort"]
