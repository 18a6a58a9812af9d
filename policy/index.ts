import { PolicyPack } from "@pulumi/policy";
import { policiesOf, profileOf } from "./policies";

const { CROFT_POLICY_PROFILE: chosen, PULUMI_NODEJS_STACK: stack } = process.env;
new PolicyPack("croft", { policies: policiesOf(profileOf(chosen, stack)) });
