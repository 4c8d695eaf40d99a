#!/bin/sh
# Makes the bucket, which DVC needs too, if it is not there. Then serves, with these options.
set -eu
python - <<'END'
import os
import boto3

s3, bucket = boto3.client("s3"), os.environ["MLFLOW_ARTIFACTS_DESTINATION"].split("/")[2]
try:
    s3.list_objects_v2(Bucket=bucket, MaxKeys=1)
except s3.exceptions.NoSuchBucket:
    s3.create_bucket(Bucket=bucket)
END
exec mlflow server "$@"
