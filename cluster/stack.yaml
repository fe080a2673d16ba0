# What a cryptotune cluster needs in an AWS account. None of it costs anything by itself.
# `cryptotune cluster config` fills this in.
AWSTemplateFormatVersion: "2010-09-09"
Description: Roles, a security group and a launch template for the Ray cluster {{ name }}

Parameters:
  SshFrom:
    Type: String
    Description: The one IPv4 range that may connect by SSH, such as 203.0.113.7/32
    AllowedPattern: '^(\d{1,3}\.){3}\d{1,3}/([89]|[12]\d|3[0-2])$'
{% if ssh_from %}
    Default: {{ ssh_from }}
{% endif %}
  MachineImage:
    Type: AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>
    Description: Ubuntu with Docker and NVIDIA's driver. It is fixed when the stack is deployed.
    Default: /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id

Resources:
  # A group that Ray makes is open to SSH from anywhere, whatever rules it is given.
  Group:
    Type: AWS::EC2::SecurityGroup
    Properties:
      GroupDescription: SSH from one range, and anything between the nodes
      SecurityGroupIngress:
        - {IpProtocol: tcp, FromPort: 22, ToPort: 22, CidrIp: {Ref: SshFrom}}
  BetweenNodes:
    Type: AWS::EC2::SecurityGroupIngress
    Properties:
      GroupId: {"Fn::GetAtt": [Group, GroupId]}
      SourceSecurityGroupId: {"Fn::GetAtt": [Group, GroupId]}
      IpProtocol: "-1"

  # Ray finds the group through this, so without the stack it starts nothing.
  Template:
    Type: AWS::EC2::LaunchTemplate
    Properties:
      LaunchTemplateName: {{ name | tojson }}
      LaunchTemplateData:
        ImageId: {Ref: MachineImage}
        SecurityGroupIds: [{"Fn::GetAtt": [Group, GroupId]}]
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 150, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}

  StoreAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: {"Fn::Sub": "arn:${AWS::Partition}:s3:::{{ bucket }}/{{ prefix }}/*"}
          - Effect: Allow
            Action: s3:ListBucket
            Resource: {"Fn::Sub": "arn:${AWS::Partition}:s3:::{{ bucket }}"}
            Condition: {StringLike: {"s3:prefix": "{{ prefix }}/*"}}
{% for role in ["Worker", "Head"] %}

  {{ role }}Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: ec2.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: [{Ref: StoreAccess}]
  {{ role }}Profile:
    Type: AWS::IAM::InstanceProfile
    Properties:
      InstanceProfileName: {{ name }}-{{ role | lower }}
      Roles: [{Ref: {{ role }}Role}]
{% endfor %}

  # The head may start workers with this cluster's tag, and tag or end only those.
  Autoscaling:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Roles: [{Ref: HeadRole}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:DescribeInstances
              - ec2:DescribeInstanceTypes
              - ec2:DescribeKeyPairs
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSubnets
            Resource: "*"
          - Effect: Allow
            Action: ec2:RunInstances
            Resource:
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}::image/*"
{% for kind in ["security-group/${Group.GroupId}", "launch-template/${Template}", "subnet/*", "key-pair/*", "network-interface/*", "volume/*", "spot-instances-request/*"] %}
              - "Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:{{ kind }}"
{% endfor %}
{% set instances = '{"Fn::Sub": "arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*"}' %}
          - Effect: Allow
            Action: ec2:RunInstances
            Resource: {{ instances }}
            Condition: {StringEquals: {"aws:RequestTag/ray-cluster-name": {{ name | tojson }}}}
          - Effect: Allow
            Action: ec2:CreateTags
            Resource: {{ instances }}
            Condition: {StringEquals: {"ec2:CreateAction": RunInstances}}
          - Effect: Allow
            Action: [ec2:CreateTags, ec2:TerminateInstances]
            Resource: {{ instances }}
            Condition: {StringEquals: {"aws:ResourceTag/ray-cluster-name": {{ name | tojson }}}}
          - Effect: Allow
            Action: iam:PassRole
            Resource: {"Fn::GetAtt": [WorkerRole, Arn]}
          # An account's first spot request creates this role.
          - Effect: Allow
            Action: iam:CreateServiceLinkedRole
            Resource: "*"
            Condition: {StringEquals: {"iam:AWSServiceName": spot.amazonaws.com}}
