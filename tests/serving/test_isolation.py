import asyncio
import shutil

import httpx

from serving.http.api import Api
from serving.http.gateway import Gateway
from serving.models import ServedModels
from tests.training.accident_type.conftest import ROWS, fit_types


def test_slow_explanations_of_one_model_hold_up_no_other(tmp_path):
    bundle = fit_types(tmp_path).predictor.bundle.folder
    for name in ("slow", "quick"):
        shutil.copytree(bundle, tmp_path / "served" / name / "1")
    api, ended = Api(ServedModels()), []
    api.models.pin(tmp_path / "served")
    long = " ".join(row["narrative"] for row in ROWS[:40])

    async def explain(http, name, text, delay):
        await asyncio.sleep(delay)
        reply = await http.post("/explain", json={"model": name, "records": [{"narrative": text}]})
        ended.append((name, reply.status_code))

    async def ask():
        transport = httpx.ASGITransport(
            Gateway(None, api, {"explain": lambda **body: api.post("explain", body)})
        )
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            slow = [explain(http, "slow", long, 0) for _ in range(3)]
            await asyncio.gather(*slow, explain(http, "quick", "He fell off a ladder.", 0.05))

    asyncio.run(ask())
    assert ended == [("quick", 200), *[("slow", 200)] * 3]
