# Names by which a repository's folders are known to be for different clusters. These are customs, and no product's rules.

# Each list has the spellings of one stage. Reports use the first.
stages: [[dev, development], [test, testing], [qa], [uat], [staging, stage, stg], [preprod], [prod, production, prd]]
# Each folder in one of these is a cluster, but for the shared ones. In any but the first, two may yet be one cluster.
ofClusters: [clusters, envs, environments]
shared: [all, base, bases, common, components, global, shared]
