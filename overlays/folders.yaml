# Names by which a repository's folders are known to be for different clusters. These are customs, and no product's rules.
# Each list has the spellings of one stage.
stages: [[dev, development], [test, testing], [qa], [uat], [stage, staging, stg], [preprod], [prod, production, prd]]
# Each folder in one of these is a cluster, but for the shared ones.
ofClusters: [clusters, envs, environments]
shared: [all, base, bases, common, components, global, shared]
