"""An AWS account: moto with the stack deployed, and a front that refuses instances as EC2 does."""

import logging
import re
import uuid
from collections import Counter
from contextlib import contextmanager
from threading import Thread
from unittest.mock import patch

import boto3
import yaml
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from cryptotune.cluster.deployment import Deployment
from cryptotune.cluster.provider import FallbackProvider
from tests.servers import using

PLACE = {"bucket": "my-bucket", "region": "us-east-1"}
# Each is a status, a code and a message.
NO_SPOT_QUOTA = (400, "MaxSpotInstanceCountExceeded", "Max spot instance count exceeded")
NO_QUOTA = (
    400,
    "VcpuLimitExceeded",
    "You have requested more vCPU capacity than your current vCPU limit of 0 allows.",
)
NO_CAPACITY = (500, "InsufficientInstanceCapacity", "There is no Spot capacity available.")
NOT_IN_ZONE = (400, "Unsupported", "Your requested instance type is not supported in this zone.")
THROTTLED = (503, "RequestLimitExceeded", "Request limit exceeded.")


def no_quota(kind, zone):
    return NO_SPOT_QUOTA if kind.startswith("spot") else NO_QUOTA


class Account:
    """`stock` counts the instances to be had of each kind, such as `spot g6.xlarge`.

    For any other request, `refusal(kind, zone)` gives the error.
    """

    def __init__(self, folder, host, **options):
        self.folder, self.name = folder, f"test-{uuid.uuid4().hex[:8]}"
        self.stock, self.refusal, self.asked = Counter(), no_quota, []
        Deployment(**PLACE, name=self.name, ssh_from="203.0.113.7", **options).write(folder)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = DomainDispatcherApplication(create_backend_app)
        self.server = make_server(host, 0, Request.application(self._answer), threaded=True)
        self.endpoint = f"http://{host}:{self.server.port}"

    def _answer(self, request):
        request.get_data()
        form = request.form
        if form.get("Action") == "RunInstances" and form["InstanceType"] != "m5.large":
            market = form.get("InstanceMarketOptions.MarketType", "on-demand")
            self.asked.append(kind := f"{market} {form['InstanceType']}")
            if self.stock[kind] < int(form["MinCount"]):
                status, code, message = self.refusal(kind, self._zones[form["SubnetId"]])
                error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
                return Response(f"<Response><Errors>{error}</Errors></Response>", status)
            self.stock[kind] -= int(form["MinCount"])  # moto launches no more than that.
        again = Request.from_values(
            request.path, method=request.method, headers=[*request.headers], data=request.get_data()
        )
        return Response.from_app(self._moto, again.environ)

    def deploy(self):
        self.session = boto3.Session()
        self.ec2 = self.session.client("ec2")
        subnets = self.ec2.describe_subnets()["Subnets"]
        self._zones = {subnet["SubnetId"]: subnet["AvailabilityZone"] for subnet in subnets}
        image = self.ec2.describe_images()["Images"][0]["ImageId"]
        self.session.client("ssm").put_parameter(Name=f"/{self.name}", Value=image, Type="String")
        # moto does not have AWS's public parameter for the machine image.
        stack = (self.folder / "stack.yaml").read_text()
        self.session.client("cloudformation").create_stack(
            StackName=self.name,
            TemplateBody=re.sub("/aws/service/.*", f"/{self.name}", stack),
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )

    def bootstrapped(self):
        """The configuration as `ray up` would hand it to the head."""
        from ray.autoscaler._private.commands import _bootstrap_config

        written = yaml.safe_load((self.folder / "cluster.yaml").read_bytes())
        config = _bootstrap_config(written, no_config_cache=True)
        del config["head_node"]
        return config

    def provider(self):
        return FallbackProvider({"region": "us-east-1", "cache_stopped_nodes": False}, self.name)

    def workers(self):
        """The instances that are running, less the head."""
        wanted = {"tag:ray-cluster-name": self.name, "instance-state-name": "running"}
        filters = [{"Name": name, "Values": [value]} for name, value in wanted.items()]
        groups = self.ec2.describe_instances(Filters=filters)["Reservations"]
        return [
            i for group in groups for i in group["Instances"] if i["InstanceType"] != "m5.large"
        ]

    def kinds(self):
        return sorted(
            f"{worker.get('InstanceLifecycle') or 'on-demand'} {worker['InstanceType']}"
            for worker in self.workers()
        )


@contextmanager
def account(folder, host="127.0.0.1", **options):
    """`options` are those of `cluster config`, whose files go in `folder`."""
    from ray.autoscaler._private.aws import utils

    made = Account(folder, host, **options)
    Thread(target=made.server.serve_forever, args=[0.01]).start()
    # Ray and boto3 would keep their clients of an earlier account.
    utils.resource_cache.cache_clear()
    utils.client_cache.cache_clear()
    try:
        with (
            using(made.endpoint),
            patch.object(boto3, "DEFAULT_SESSION", None),
            patch.dict("os.environ", HOME=str(folder)),  # Ray writes an SSH key there.
        ):
            made.deploy()
            yield made
    finally:
        made.server.shutdown()
