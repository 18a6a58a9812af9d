// Runs inside a preview: lists what Hetzner has on sale.
export { lookUpOffers as answer } from "../../components/hosts/hetzner/server-types";
