from tests.commands import electorate, toy
from tests.servers import bucket, minio

__all__ = ["bucket", "electorate", "minio", "toy"]
