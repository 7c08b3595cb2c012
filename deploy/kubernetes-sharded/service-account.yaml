# Bind a role to this account that may use the bucket and, under AWS_MSK_IAM, the cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: treeline
  # annotations:
  #   eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/treeline
